"""What every Vedette node shares: rigs, messages, bags, model folders and inference."""
