"""What rays can hit: shapes, meshes, and the groups, instances and CSG nodes that arrange them."""

from hittable.geometry.csg.clipped import Clipped
from hittable.geometry.csg.difference import Difference
from hittable.geometry.csg.intersection import Intersection
from hittable.geometry.csg.union import Union
from hittable.geometry.hit_shape import HitShape
from hittable.geometry.hittable import CompositeClasses, Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.moving import Moving

Hittable._composites = CompositeClasses(Instance, Moving, Clipped, Union, Intersection, Difference, HitShape)
