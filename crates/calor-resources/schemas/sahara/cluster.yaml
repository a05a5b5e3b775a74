name: OS::Sahara::Cluster
description: A data processing cluster in Sahara
support: retired
any_property: true
any_attribute: true
