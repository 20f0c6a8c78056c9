"""The one policy network, the policies that act with it, and their files."""
