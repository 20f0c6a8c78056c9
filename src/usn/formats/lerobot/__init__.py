"""LeRobot's folders, versions 2 and 3, read with pyarrow. No video is decoded.

`metadata` has what the folder says of itself, `reader` its rows, and `claims` compares the two.
"""
