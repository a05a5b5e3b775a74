"""The Python of `lab/lab`. It runs in the lab's Debian root, with OpenStack's own packages."""
