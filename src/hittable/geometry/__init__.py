"""What rays can hit: shapes, meshes, and the groups and instances that arrange them."""
