name: OS::Neutron::LBaaS::L7Policy
description: The forerunner of `OS::Octavia::L7Policy`
support: retired
any_property: true
any_attribute: true
