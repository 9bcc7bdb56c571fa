"""Tables of predictions: read, joined to a dataset, and scored with pcb_precision."""
