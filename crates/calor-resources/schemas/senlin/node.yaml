name: OS::Senlin::Node
description: One node in Senlin
support: retired
any_property: true
any_attribute: true
