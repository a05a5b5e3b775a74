name: OS::Neutron::LoadBalancer
description: The servers of a pool in Neutron's first load balancer API
support: retired
any_property: true
any_attribute: true
