name: OS::Senlin::Profile
description: What Senlin builds nodes from
support: retired
any_property: true
any_attribute: true
