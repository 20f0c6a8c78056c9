"""LeRobot's folders, versions 2 and 3, read and written with pyarrow. Start at `layout`.

`metadata` has what the folder says of itself, `data_files` its rows, and `claims` compares the two.
In a copy, `moves` says where each row goes, and the other modules make their files follow.
"""
