name: OS::Neutron::LBaaS::HealthMonitor
description: The forerunner of `OS::Octavia::HealthMonitor`
support: retired
any_property: true
any_attribute: true
