name: OS::Neutron::LBaaS::PoolMember
description: The forerunner of `OS::Octavia::PoolMember`
support: retired
any_property: true
any_attribute: true
