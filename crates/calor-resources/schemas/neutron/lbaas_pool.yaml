name: OS::Neutron::LBaaS::Pool
description: The forerunner of `OS::Octavia::Pool`
support: retired
any_property: true
any_attribute: true
