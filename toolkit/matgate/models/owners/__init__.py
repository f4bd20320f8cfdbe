"""Each dialect has an owner, whose own implementation runs a program op by op onto a `Trace`."""
