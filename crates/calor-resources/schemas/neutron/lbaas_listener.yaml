name: OS::Neutron::LBaaS::Listener
description: The forerunner of `OS::Octavia::Listener`
support: retired
any_property: true
any_attribute: true
