"""What integrators are made of: the compiled scene, path state, queues and shared stages."""
