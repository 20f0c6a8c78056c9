"""What any job needs: random streams, atomic files, checkpoints, devices and progress bars."""
