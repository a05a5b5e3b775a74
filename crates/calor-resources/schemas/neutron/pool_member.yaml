name: OS::Neutron::PoolMember
description: A pool's member in Neutron's first load balancer API
support: retired
any_property: true
any_attribute: true
