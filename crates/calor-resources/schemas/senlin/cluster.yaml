name: OS::Senlin::Cluster
description: A cluster of like nodes in Senlin
support: retired
any_property: true
any_attribute: true
