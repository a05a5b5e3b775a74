name: OS::Senlin::Policy
description: Rules for a Senlin cluster
support: retired
any_property: true
any_attribute: true
