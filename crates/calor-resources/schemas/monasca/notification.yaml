name: OS::Monasca::Notification
description: Where Monasca sends an alarm
support: retired
any_property: true
any_attribute: true
