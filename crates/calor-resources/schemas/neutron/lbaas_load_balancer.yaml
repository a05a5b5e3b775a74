name: OS::Neutron::LBaaS::LoadBalancer
description: The forerunner of `OS::Octavia::LoadBalancer`
support: retired
any_property: true
any_attribute: true
