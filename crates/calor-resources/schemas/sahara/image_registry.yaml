name: OS::Sahara::ImageRegistry
description: Registers an image with Sahara
support: retired
any_property: true
any_attribute: true
