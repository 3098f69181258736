/* A first config for a checkout. */
#pragma once

#include "tree/checkout.h"

/* The text sets nothing that needs trust: settings that would are shown in comments. */
char *template_for(const Checkout *checkout);

/* The usual way to test a project of this kind, as a shell would read it; NULL if none is known. */
char *template_find_check(const Checkout *checkout);
