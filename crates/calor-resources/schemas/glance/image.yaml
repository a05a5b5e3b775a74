name: OS::Glance::Image
description: An image in Glance's first API
support: retired
any_property: true
any_attribute: true
