/* A first config for a checkout. */
#pragma once

#include "tree/checkout.h"

/* The text sets nothing that needs trust: what would is offered in comments. */
char *template_for(const Checkout *checkout);
