"""What the black-box suites and the kernel rig share."""


class Unavailable(Exception):
    """This machine lacks something. The message says what, and becomes the reason for a skip."""
