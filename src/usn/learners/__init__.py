"""Networks with a leading member axis, the one training loop, the learners and saved policies."""
