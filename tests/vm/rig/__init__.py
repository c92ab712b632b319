"""The kernel rig: Debian's kernel in QEMU, running this machine's programs."""
