/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR BSD-2-Clause */
/* Recognising a Cisco VIC, alike in the module and in the library. */
#ifndef _UAPI_VICQP_VIC_H
#define _UAPI_VICQP_VIC_H

#define VICQP_PCI_VENDOR_CISCO 0x1137

/* The Ethernet functions that the enic driver binds: static, dynamic and SR-IOV. */
static inline int vicqp_pci_is_vic(unsigned int vendor, unsigned int device)
{
	return vendor == VICQP_PCI_VENDOR_CISCO &&
	       (device == 0x0043 || device == 0x0044 || device == 0x0071);
}

#endif /* _UAPI_VICQP_VIC_H */
