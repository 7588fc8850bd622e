"""Tell the readers: write the report, queue messages, and send them."""
