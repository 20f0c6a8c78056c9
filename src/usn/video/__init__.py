"""Reading videos. A worker that decodes them imports only this, and so starts at once."""
