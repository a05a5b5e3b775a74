name: OS::Sahara::ClusterTemplate
description: The layout of a Sahara cluster
support: retired
any_property: true
any_attribute: true
