name: OS::Senlin::Receiver
description: A webhook that acts on a Senlin cluster
support: retired
any_property: true
any_attribute: true
