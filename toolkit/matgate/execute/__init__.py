"""Running a bundle on a device. Nothing here needs the compiler."""
