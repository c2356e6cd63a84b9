site_name: devarray
theme: readthedocs
extra_css: [style.css]
strict: true
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Start: [index.md, devices.md, semantics.md, migrating.md]
  - NumPy programs: [numpy.md, ufuncs.md, algebra.md, run.md]
  - Beyond NumPy: [sorting.md, grouping.md, half.md, special.md, batches.md, kernels.md]
  - Other libraries: [downstream.md, dask.md]
  - Speed and hardware: [performance.md, tuning.md, memory.md, cuda.md]
  - Reference: [api.md, architecture.md, testing.md]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_toc_entry: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            line_length: 100
            docstring_section_style: list
