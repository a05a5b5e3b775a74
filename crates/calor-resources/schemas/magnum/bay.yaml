name: OS::Magnum::Bay
description: The forerunner of `OS::Magnum::Cluster`
support: retired
any_property: true
any_attribute: true
