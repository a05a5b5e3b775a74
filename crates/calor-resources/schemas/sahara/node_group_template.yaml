name: OS::Sahara::NodeGroupTemplate
description: One kind of node in a Sahara cluster
support: retired
any_property: true
any_attribute: true
