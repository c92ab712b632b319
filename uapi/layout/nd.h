/* The size and offsets of each structure of ../nd.h, which includes this. */

NDCM_SIZE(ndcm_nd_handle, 16);
NDCM_OFFSET(ndcm_nd_handle, version, 0);
NDCM_OFFSET(ndcm_nd_handle, reserved, 4);
NDCM_OFFSET(ndcm_nd_handle, handle, 8);

NDCM_SIZE(ndcm_nd_descriptor, 16);
NDCM_OFFSET(ndcm_nd_descriptor, handle, 0);
NDCM_OFFSET(ndcm_nd_descriptor, mapping_count, 8);
NDCM_OFFSET(ndcm_nd_descriptor, mappings_offset, 12);

NDCM_SIZE(ndcm_nd_affinity, 16);
NDCM_OFFSET(ndcm_nd_affinity, mask, 0);
NDCM_OFFSET(ndcm_nd_affinity, group, 8);
NDCM_OFFSET(ndcm_nd_affinity, reserved, 10);

NDCM_SIZE(ndcm_nd_resolve_address, 36);
NDCM_OFFSET(ndcm_nd_resolve_address, version, 0);
NDCM_OFFSET(ndcm_nd_resolve_address, reserved, 4);
NDCM_OFFSET(ndcm_nd_resolve_address, address, 8);

NDCM_SIZE(ndcm_nd_open_adapter, 24);
NDCM_OFFSET(ndcm_nd_open_adapter, version, 0);
NDCM_OFFSET(ndcm_nd_open_adapter, reserved, 4);
NDCM_OFFSET(ndcm_nd_open_adapter, mapping_count, 8);
NDCM_OFFSET(ndcm_nd_open_adapter, mappings_offset, 12);
NDCM_OFFSET(ndcm_nd_open_adapter, adapter_id, 16);

NDCM_SIZE(ndcm_nd_adapter_query, 16);
NDCM_OFFSET(ndcm_nd_adapter_query, version, 0);
NDCM_OFFSET(ndcm_nd_adapter_query, info_version, 4);
NDCM_OFFSET(ndcm_nd_adapter_query, adapter, 8);

NDCM_SIZE(ndcm_nd_adapter_info, 96);
NDCM_OFFSET(ndcm_nd_adapter_info, info_version, 0);
NDCM_OFFSET(ndcm_nd_adapter_info, vendor_id, 4);
NDCM_OFFSET(ndcm_nd_adapter_info, device_id, 6);
NDCM_OFFSET(ndcm_nd_adapter_info, adapter_id, 8);
NDCM_OFFSET(ndcm_nd_adapter_info, max_registration_size, 16);
NDCM_OFFSET(ndcm_nd_adapter_info, max_window_size, 24);
NDCM_OFFSET(ndcm_nd_adapter_info, max_initiator_sge, 32);
NDCM_OFFSET(ndcm_nd_adapter_info, max_receive_sge, 36);
NDCM_OFFSET(ndcm_nd_adapter_info, max_read_sge, 40);
NDCM_OFFSET(ndcm_nd_adapter_info, max_transfer_length, 44);
NDCM_OFFSET(ndcm_nd_adapter_info, max_inline_data_size, 48);
NDCM_OFFSET(ndcm_nd_adapter_info, max_inbound_read_limit, 52);
NDCM_OFFSET(ndcm_nd_adapter_info, max_outbound_read_limit, 56);
NDCM_OFFSET(ndcm_nd_adapter_info, max_receive_queue_depth, 60);
NDCM_OFFSET(ndcm_nd_adapter_info, max_initiator_queue_depth, 64);
NDCM_OFFSET(ndcm_nd_adapter_info, max_shared_receive_queue_depth, 68);
NDCM_OFFSET(ndcm_nd_adapter_info, max_completion_queue_depth, 72);
NDCM_OFFSET(ndcm_nd_adapter_info, inline_request_threshold, 76);
NDCM_OFFSET(ndcm_nd_adapter_info, large_request_threshold, 80);
NDCM_OFFSET(ndcm_nd_adapter_info, max_caller_data, 84);
NDCM_OFFSET(ndcm_nd_adapter_info, max_callee_data, 88);
NDCM_OFFSET(ndcm_nd_adapter_info, flags, 92);

NDCM_SIZE(ndcm_nd_create_cq, 40);
NDCM_OFFSET(ndcm_nd_create_cq, version, 0);
NDCM_OFFSET(ndcm_nd_create_cq, depth, 4);
NDCM_OFFSET(ndcm_nd_create_cq, mapping_count, 8);
NDCM_OFFSET(ndcm_nd_create_cq, mappings_offset, 12);
NDCM_OFFSET(ndcm_nd_create_cq, adapter, 16);
NDCM_OFFSET(ndcm_nd_create_cq, affinity, 24);

NDCM_SIZE(ndcm_nd_cq_modify, 24);
NDCM_OFFSET(ndcm_nd_cq_modify, version, 0);
NDCM_OFFSET(ndcm_nd_cq_modify, depth, 4);
NDCM_OFFSET(ndcm_nd_cq_modify, mapping_count, 8);
NDCM_OFFSET(ndcm_nd_cq_modify, mappings_offset, 12);
NDCM_OFFSET(ndcm_nd_cq_modify, cq, 16);

NDCM_SIZE(ndcm_nd_cq_notify, 16);
NDCM_OFFSET(ndcm_nd_cq_notify, version, 0);
NDCM_OFFSET(ndcm_nd_cq_notify, type, 4);
NDCM_OFFSET(ndcm_nd_cq_notify, cq, 8);

NDCM_SIZE(ndcm_nd_create_srq, 48);
NDCM_OFFSET(ndcm_nd_create_srq, version, 0);
NDCM_OFFSET(ndcm_nd_create_srq, depth, 4);
NDCM_OFFSET(ndcm_nd_create_srq, mapping_count, 8);
NDCM_OFFSET(ndcm_nd_create_srq, mappings_offset, 12);
NDCM_OFFSET(ndcm_nd_create_srq, max_sge, 16);
NDCM_OFFSET(ndcm_nd_create_srq, notify_threshold, 20);
NDCM_OFFSET(ndcm_nd_create_srq, pd, 24);
NDCM_OFFSET(ndcm_nd_create_srq, affinity, 32);

NDCM_SIZE(ndcm_nd_srq_modify, 32);
NDCM_OFFSET(ndcm_nd_srq_modify, version, 0);
NDCM_OFFSET(ndcm_nd_srq_modify, depth, 4);
NDCM_OFFSET(ndcm_nd_srq_modify, mapping_count, 8);
NDCM_OFFSET(ndcm_nd_srq_modify, mappings_offset, 12);
NDCM_OFFSET(ndcm_nd_srq_modify, notify_threshold, 16);
NDCM_OFFSET(ndcm_nd_srq_modify, reserved, 20);
NDCM_OFFSET(ndcm_nd_srq_modify, srq, 24);

NDCM_SIZE(ndcm_nd_qp_header, 48);
NDCM_OFFSET(ndcm_nd_qp_header, version, 0);
NDCM_OFFSET(ndcm_nd_qp_header, max_inline_data, 4);
NDCM_OFFSET(ndcm_nd_qp_header, mapping_count, 8);
NDCM_OFFSET(ndcm_nd_qp_header, mappings_offset, 12);
NDCM_OFFSET(ndcm_nd_qp_header, initiator_depth, 16);
NDCM_OFFSET(ndcm_nd_qp_header, max_initiator_sge, 20);
NDCM_OFFSET(ndcm_nd_qp_header, receive_cq, 24);
NDCM_OFFSET(ndcm_nd_qp_header, initiator_cq, 32);
NDCM_OFFSET(ndcm_nd_qp_header, pd, 40);

NDCM_SIZE(ndcm_nd_create_qp, 56);
NDCM_OFFSET(ndcm_nd_create_qp, header, 0);
NDCM_OFFSET(ndcm_nd_create_qp, receive_depth, 48);
NDCM_OFFSET(ndcm_nd_create_qp, max_receive_sge, 52);

NDCM_SIZE(ndcm_nd_create_qp_with_srq, 56);
NDCM_OFFSET(ndcm_nd_create_qp_with_srq, header, 0);
NDCM_OFFSET(ndcm_nd_create_qp_with_srq, srq, 48);

NDCM_SIZE(ndcm_nd_mr_register, 40);
NDCM_OFFSET(ndcm_nd_mr_register, version, 0);
NDCM_OFFSET(ndcm_nd_mr_register, flags, 4);
NDCM_OFFSET(ndcm_nd_mr_register, length, 8);
NDCM_OFFSET(ndcm_nd_mr_register, target_address, 16);
NDCM_OFFSET(ndcm_nd_mr_register, mr, 24);
NDCM_OFFSET(ndcm_nd_mr_register, address, 32);

NDCM_SIZE(ndcm_nd_mr_tokens, 8);
NDCM_OFFSET(ndcm_nd_mr_tokens, local, 0);
NDCM_OFFSET(ndcm_nd_mr_tokens, remote, 4);

NDCM_SIZE(ndcm_nd_bind, 48);
NDCM_OFFSET(ndcm_nd_bind, version, 0);
NDCM_OFFSET(ndcm_nd_bind, reserved, 4);
NDCM_OFFSET(ndcm_nd_bind, handle, 8);
NDCM_OFFSET(ndcm_nd_bind, address, 16);
NDCM_OFFSET(ndcm_nd_bind, pad0, 44);

NDCM_SIZE(ndcm_nd_read_limits, 8);
NDCM_OFFSET(ndcm_nd_read_limits, inbound, 0);
NDCM_OFFSET(ndcm_nd_read_limits, outbound, 4);

NDCM_SIZE(ndcm_nd_connect, 104);
NDCM_OFFSET(ndcm_nd_connect, version, 0);
NDCM_OFFSET(ndcm_nd_connect, reserved, 4);
NDCM_OFFSET(ndcm_nd_connect, read_limits, 8);
NDCM_OFFSET(ndcm_nd_connect, private_data_length, 16);
NDCM_OFFSET(ndcm_nd_connect, private_data_offset, 20);
NDCM_OFFSET(ndcm_nd_connect, connector, 24);
NDCM_OFFSET(ndcm_nd_connect, qp, 32);
NDCM_OFFSET(ndcm_nd_connect, destination, 40);
NDCM_OFFSET(ndcm_nd_connect, destination_hardware_address, 68);
NDCM_OFFSET(ndcm_nd_connect, pad0, 102);

NDCM_SIZE(ndcm_nd_accept, 40);
NDCM_OFFSET(ndcm_nd_accept, version, 0);
NDCM_OFFSET(ndcm_nd_accept, reserved, 4);
NDCM_OFFSET(ndcm_nd_accept, read_limits, 8);
NDCM_OFFSET(ndcm_nd_accept, private_data_length, 16);
NDCM_OFFSET(ndcm_nd_accept, private_data_offset, 20);
NDCM_OFFSET(ndcm_nd_accept, connector, 24);
NDCM_OFFSET(ndcm_nd_accept, qp, 32);

NDCM_SIZE(ndcm_nd_reject, 24);
NDCM_OFFSET(ndcm_nd_reject, version, 0);
NDCM_OFFSET(ndcm_nd_reject, reserved, 4);
NDCM_OFFSET(ndcm_nd_reject, private_data_length, 8);
NDCM_OFFSET(ndcm_nd_reject, private_data_offset, 12);
NDCM_OFFSET(ndcm_nd_reject, connector, 16);

NDCM_SIZE(ndcm_nd_listen, 16);
NDCM_OFFSET(ndcm_nd_listen, version, 0);
NDCM_OFFSET(ndcm_nd_listen, backlog, 4);
NDCM_OFFSET(ndcm_nd_listen, listener, 8);

NDCM_SIZE(ndcm_nd_get_request, 24);
NDCM_OFFSET(ndcm_nd_get_request, version, 0);
NDCM_OFFSET(ndcm_nd_get_request, reserved, 4);
NDCM_OFFSET(ndcm_nd_get_request, listener, 8);
NDCM_OFFSET(ndcm_nd_get_request, connector, 16);
