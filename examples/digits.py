"""Classify handwritten digits with scikit-learn, with the data and the model on a device.

    python examples/digits.py --device opencl

The same pipeline is fitted to NumPy arrays, and the two sets of predictions are compared.
"""

import argparse
import os

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads it when scikit-learn imports it

import sklearn
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import devarray as xp


def classify(train_images, train_labels, images):
    model = make_pipeline(
        StandardScaler(), PCA(40, svd_solver="covariance_eigh"), LinearDiscriminantAnalysis()
    )
    return model.fit(train_images, train_labels).predict(images)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", type=xp.Device, default="auto", help="default: the best here")
    device = parser.parse_args().device

    images, labels = load_digits(return_X_y=True)
    split = train_test_split(images.astype("float32"), labels, random_state=0)
    train_images, test_images, train_labels, _ = split
    expected = classify(train_images, train_labels, test_images)

    train_images, test_images, train_labels, test_labels = (xp.to_device(a, device) for a in split)
    with sklearn.config_context(array_api_dispatch=True):
        predicted = classify(train_images, train_labels, test_images)
        accuracy = accuracy_score(test_labels, predicted)

    agreeing = (xp.to_host(predicted) == expected).sum()
    print(f"accuracy on {predicted.device}: {accuracy:.1%}")
    print(f"{agreeing} of {expected.size} predictions match NumPy's")


if __name__ == "__main__":
    main()
