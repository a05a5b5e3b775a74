name: OS::Neutron::HealthMonitor
description: A health check in Neutron's first load balancer API
support: retired
any_property: true
any_attribute: true
