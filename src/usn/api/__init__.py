"""What the commands, the nodes and a Python user all call: train, load and evaluate.

`usn sweep` versions a node by what it imports, so each step has a module of its own.
"""
