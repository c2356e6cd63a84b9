"""One thin driver for each kind of device."""
