name: OS::Neutron::Pool
description: A pool in Neutron's first load balancer API
support: retired
any_property: true
any_attribute: true
