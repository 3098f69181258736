/* What forbids user namespaces here, and how to lift that. */
#pragma once

char *cure_user_namespaces(void);
