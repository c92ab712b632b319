/* The size and offsets of each structure of ../query.h, which includes this. */

NDCM_SIZE(ndcm_abi_version, 8);
NDCM_OFFSET(ndcm_abi_version, family, 0);
NDCM_OFFSET(ndcm_abi_version, version, 4);

NDCM_SIZE(ndcm_address_query, 32);
NDCM_OFFSET(ndcm_address_query, address, 0);
NDCM_OFFSET(ndcm_address_query, reserved, 28);

NDCM_SIZE(ndcm_address_info, 112);
NDCM_OFFSET(ndcm_address_info, ca_guid, 0);
NDCM_OFFSET(ndcm_address_info, fabric, 8);
NDCM_OFFSET(ndcm_address_info, reserved, 12);
NDCM_OFFSET(ndcm_address_info, limits, 16);

NDCM_SIZE(ndcm_handle_query, 16);
NDCM_OFFSET(ndcm_handle_query, handle, 0);
NDCM_OFFSET(ndcm_handle_query, cid, 8);
NDCM_OFFSET(ndcm_handle_query, reserved, 12);

NDCM_SIZE(ndcm_qp_info, 12);
NDCM_OFFSET(ndcm_qp_info, qpn, 0);
NDCM_OFFSET(ndcm_qp_info, dest_qpn, 4);
NDCM_OFFSET(ndcm_qp_info, state, 8);
NDCM_OFFSET(ndcm_qp_info, init_depth, 9);
NDCM_OFFSET(ndcm_qp_info, resp_res, 10);
NDCM_OFFSET(ndcm_qp_info, reserved, 11);

NDCM_SIZE(ndcm_failure_info, 256);
NDCM_OFFSET(ndcm_failure_info, reject_reason, 0);
NDCM_OFFSET(ndcm_failure_info, text, 4);
