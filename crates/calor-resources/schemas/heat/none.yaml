name: OS::Heat::None
description: Takes any properties and makes nothing, to switch a resource off
any_property: true
any_attribute: true
