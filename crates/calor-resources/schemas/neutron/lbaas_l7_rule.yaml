name: OS::Neutron::LBaaS::L7Rule
description: The forerunner of `OS::Octavia::L7Rule`
support: retired
any_property: true
any_attribute: true
