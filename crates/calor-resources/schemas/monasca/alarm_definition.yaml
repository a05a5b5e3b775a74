name: OS::Monasca::AlarmDefinition
description: An alarm rule in Monasca
support: retired
any_property: true
any_attribute: true
