"""The clear sky and the sun of Hosek and Wilkie's models (2012 and 2013), in linear RGB."""
