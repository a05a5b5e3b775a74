import os

from keystone.server.wsgi import initialize_public_application

os.environ["OS_KEYSTONE_CONFIG_FILES"] = "@LAB@/etc/common.conf;@LAB@/etc/keystone.conf"
application = initialize_public_application()
