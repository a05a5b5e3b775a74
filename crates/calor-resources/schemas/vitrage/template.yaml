name: OS::Vitrage::Template
description: A root cause analysis template in Vitrage
support: retired
any_property: true
any_attribute: true
